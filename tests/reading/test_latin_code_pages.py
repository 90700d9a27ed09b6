import pytest

from tests.saving import delimited

WORDS = [
    ("cp1250", "děkuji objednávka ještě nepřišla prosím vraťte peníze zboží účet číslo může přihlášení"),
    ("cp1250", "zamówienie dotarło proszę pieniędzy błąd hasło płatność dziękuję już się więcej zwrócić"),
    ("cp1254", "siparişim lütfen paramı teşekkür ağır şifre giriş ödeme değil hesabı ürün yanlış"),
    ("cp1257", "užsakymas prašau grąžinti ačiū sąskaita mokėjimas slaptažodis prekė dėl nėra jūsų į"),
    ("cp1252", "très déjà été où reçu à après problème numéro créé être français"),
    ("cp1252", "città perché così più è già però può qualità lunedì sarà novità"),
    ("cp1252", "año señor está más envío número días también país Málaga aún recibí"),
    ("cp1252", "não João São informação cartão até você está também mês já endereço"),
    ("cp1252", "für Größe zurück können Müller Köln geändert Straße später über möchte Gebühr"),
    ("cp1252", "på få även är Malmö Århus före blå hjälp många än köp"),
]


@pytest.mark.parametrize(("encoding", "words"), WORDS)
def test_a_dozen_accented_words_show_their_code_page(reader, encoding, words):
    rows = [["text", "label"], *([word, "ab"[row % 2]] for row, word in enumerate(words.split()))]
    dataset, _ = reader.training(reader.file(delimited(rows, encoding)), text="text")
    assert dataset.texts["text"] == words.split()
