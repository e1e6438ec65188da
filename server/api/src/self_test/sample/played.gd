extends Node
## The game that `theatre doctor` records. Its clock readings, its random numbers and the moment at
## which its thread ends are different in every run, unless the run is a replay.

const THREAD_MILLISECONDS: int = 20

var score: int = 0
var microseconds: int = 0
var roll: int = 0
var has_thread_ended: bool = false

var _generator: RandomNumberGenerator = RandomNumberGenerator.new()
var _thread: Thread = Thread.new()


func _ready() -> void:
	randomize()
	_generator.randomize()


func _physics_process(_delta: float) -> void:
	microseconds = Time.get_ticks_usec()
	roll = randi() ^ _generator.randi()
	if Input.is_action_just_pressed(&"ui_accept"):
		score += 1
		_thread.start(_work)


func _work() -> void:
	OS.delay_msec(THREAD_MILLISECONDS)
	_end_thread.call_deferred()


func _end_thread() -> void:
	_thread.wait_to_finish()
	has_thread_ended = true
