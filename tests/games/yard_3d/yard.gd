extends Node3D
## The yard, at 100 pixels to the metre, with its right along -Z and its floor at y = 0.

const SPARK_SECONDS := 0.25

var _sparks := 0


func _physics_process(_delta: float) -> void:
	$Enemies/Bat.position.y = 0.1 - 0.05 * sin(Engine.get_physics_frames() / 10.0)


func _on_coin_body_entered(_body: Node3D) -> void:
	print("Picked up a coin")
	$Coin.queue_free()


func _on_bat_body_entered(body: Node3D) -> void:
	body.take_damage(30, $Enemies/Bat)
	push_warning("The player has no armour")


func _on_spark_timer_timeout() -> void:
	var spark := Node3D.new()
	_sparks += 1
	spark.name = "Spark%d" % _sparks
	add_child(spark)
	get_tree().create_timer(SPARK_SECONDS, true, true).timeout.connect(spark.queue_free)
