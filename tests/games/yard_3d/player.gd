extends CharacterBody3D
## The right arrow walks along -Z, so that a query which forgets z is found out. Space jumps.

signal hurt(amount: int, by: Node)

const WALK_SPEED := 2.0
const JUMP_SPEED := 3.0
const GRAVITY := 9.0

@export var health := 100
var state := "idle"


func _physics_process(delta: float) -> void:
	velocity.z = -Input.get_axis("ui_left", "ui_right") * WALK_SPEED
	velocity.y -= GRAVITY * delta
	if is_on_floor() and Input.is_action_just_pressed("ui_accept"):
		velocity.y = JUMP_SPEED
	move_and_slide()
	state = "air" if not is_on_floor() else "walk" if velocity.z != 0.0 else "idle"


func take_damage(amount: int, by: Node) -> void:
	health -= amount
	hurt.emit(amount, by)
