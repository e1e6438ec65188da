extends Node

signal card_played(card: Card, hit: Hit)

var turn := 1
var hero := Fighter.new("Ada")
var hand: Array[Card] = []
var deck: Array[Card] = []
var rules: Rules = preload("res://rules.tres")


func _ready() -> void:
	for index in 30:
		deck.append(Card.new("Card %d" % index, index % 4))
	for index in 3:
		hand.append(deck.pop_front())


func play(card: Card) -> int:
	hand.erase(card)
	hero.hurt(card.cost)
	turn += 1
	Rules.cards_played += 1
	var hit := Hit.new()
	hit.damage = card.cost
	card_played.emit(card, hit)
	return hand.size()


class Hit:
	var damage := 0
