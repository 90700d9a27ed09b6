"""Mail as programs store it gives the subject and the body that a person reads."""

import base64
import gzip
import mailbox
import shutil
from email.message import EmailMessage

import pytest

from sortal.data.schema import Schema
from sortal.errors import InputError

BODIES = {"billing": "Die Gebühr für März\nFrom now on, less", "login": "Mein Kennwort für heute\nis locked"}
TEXT_MODEL = Schema({"text": "text", "label": "label"})
NEW = "From a@example.org Mon Mar  4 09:00:00 2024\n"


def mail(label, number):
    """One of several ways to send the same words."""
    message, body = EmailMessage(), BODIES[label]
    message["Subject"], message["From"] = f"Grüße {number}", f"{label}@example.org"
    message["Date"], message["Message-ID"] = "Mon, 04 Mar 2024 09:00:00 +0100", f"<{label}.{number}@example.org>"
    marked = body.replace("für", "f<b>&uuml;</b>r").replace("\n", "<br>")
    html = f"<html><head><style>p {{margin: 0}}</style></head><body><!-- hidden --><p>{marked}</p><script>x()</script>"
    if number % 4 == 0:
        message.set_content(html, subtype="html", cte="base64")
    else:
        charset, cte = [("iso-8859-1", "quoted-printable"), ("utf-8", "8bit"), ("utf-8", "base64")][number % 4 - 1]
        message.set_content(body, charset=charset, cte=cte)
    if number > 4:
        message.add_alternative(html, subtype="html")
    if number % 3 == 0:
        message.add_attachment("attached words", filename="notes.txt")
        message.add_attachment(mail("login", 1))
    return message


def save(layout, folder, label):
    mails = [mail(label, number) for number in range(8)]
    if layout == "eml":
        (folder / label).mkdir()
        for number, message in enumerate(mails):
            (folder / label / f"{number}.eml").write_bytes(message.as_bytes().replace(b"\n", b"\r\n"))
        return
    kind, name, index = {
        "maildir": (mailbox.Maildir, label, f"{label}/dovecot-uidlist"),
        "maildir++": (mailbox.Maildir, f".{label}", f".{label}/maildirfolder"),
        "numbered": (mailbox.MH, label, ".hidden"),
        "mbox": (mailbox.mbox, f"{label}.mbox", "README.md"),
        "thunderbird": (mailbox.mbox, f"Inbox.sbd/{label}", f"Inbox.sbd/{label}.msf"),
        "apple": (mailbox.mbox, f"{label}.mbox/mbox", f"{label}.mbox/table_of_contents"),
    }[layout]
    (folder / name).parent.mkdir(exist_ok=True)
    box = kind(folder / name)
    for message in mails:
        box.add(message)
    box.close()
    (folder / index).write_text("an index")
    for name in ("Inbox", "Inbox.msf") if layout == "thunderbird" else ():
        (folder / name).touch()


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("layout", ["eml", "maildir", "maildir++", "numbered", "mbox", "thunderbird", "apple"])
def test_every_layout_gives_the_same_rows(reader, layout, zipped):
    (folder := reader.folder / "mail").mkdir()
    for label in BODIES:
        save(layout, folder, label)
    data, schema = reader.training(shutil.make_archive(reader.folder / "all", "zip", folder) if zipped else folder)
    expected = [(f"Grüße {number}\n\n{body}", [label]) for label, body in BODIES.items() for number in range(8)]
    assert sorted(zip(data.texts["text"], reader.labels(data), strict=True)) == sorted(expected)
    assert schema.feature_columns == ("text",)
    assert not reader.noticed("Found")


@pytest.mark.parametrize("name", ["new.mbox", "Inbox", "new.mbox.gz"])
def test_an_mbox_gives_a_row_a_mail(reader, name):
    content = b"".join(NEW.encode() + mail("billing", number).as_bytes() + b"\n" for number in range(8))
    path = reader.file(gzip.compress(content) if name.endswith(".gz") else content, name)
    [rows] = reader.inputs(path, TEXT_MODEL, keep=["subject", "date"])
    assert rows.texts["text"] == [f"Grüße {number}\n\n{BODIES['billing']}" for number in range(8)]
    assert rows.ids == [f"<billing.{number}@example.org>" for number in range(8)]
    assert (rows.kept["subject"][0], rows.kept["date"][0]) == ("Grüße 0", "2024-03-04T09:00:00+01:00")


def test_one_maildir_has_no_classes(reader):
    save("maildir", reader.folder, "login")
    [rows] = reader.inputs(reader.folder / "login", TEXT_MODEL, keep="all")
    assert (rows.size, "label" in rows.kept) == (8, False)


def test_a_model_of_subjects_and_bodies_reads_mail(reader):
    schema = Schema({"Subject": "text", "Body": "text", "label": "label"})
    [rows] = reader.inputs(reader.file(mail("login", 1).as_bytes(), "one.eml"), schema)
    assert rows.texts == {"Subject": ["Grüße 1"], "Body": [f"Grüße 1\n\n{BODIES['login']}"]}


DAMAGED = {
    "cut base64": (
        "Content-Transfer-Encoding: base64\n\n" + base64.b64encode(b"some words.  x").decode()[:17],
        "damaged",
    ),
    "no last boundary": ("Content-Type: multipart/mixed; boundary=b\n\n--b\n\nsome words.", "damaged"),
    "no headers": ("some words.", "damaged"),
    "unknown charset": ("Content-Type: text/plain; charset=nonsense\n\nsome words.", "character set"),
    "only an attachment": ("Subject: some words.\nContent-Type: application/pdf\n\n%PDF-1.4", "no text"),
}


@pytest.mark.parametrize("fault", DAMAGED)
def test_a_damaged_mail_is_read_and_named(reader, fault):
    content, words = DAMAGED[fault]
    [rows] = reader.inputs(reader.file(f"{NEW}Subject: whole\n\ntext\n\n{NEW}{content}\n", "a.mbox"), TEXT_MODEL)
    assert rows.texts["text"] == ["whole\n\ntext", "some words."]
    [notice] = reader.notices
    assert words in notice
    assert "a.mbox, mail 2" in notice


@pytest.mark.parametrize("depth", [70, 2000])
def test_limits_hold(reader, depth):
    nested = "".join(f"Content-Type: multipart/mixed; boundary=b{at}x\n\n--b{at}x\n" for at in range(depth)) + "\nwords"
    with pytest.raises(InputError, match=r"deep.eml.*--max-depth"):
        reader.inputs(reader.file(nested, "deep.eml"), TEXT_MODEL)
    with pytest.raises(InputError, match=r"mail 1.*--max-document"):
        reader.inputs(reader.file(f"{NEW}Subject: a\n\n{'word ' * depth}", "a.mbox"), TEXT_MODEL, max_document=200)


def test_spaces_after_a_header_mean_nothing(reader):
    path = reader.file("Content-Transfer-Encoding: base64  \n\nd29yZHM=  \n", "a.eml")
    assert reader.inputs(path, TEXT_MODEL)[0].texts["text"] == ["words"]


def test_deep_html_keeps_its_text(reader):
    path = reader.file(f"Content-Type: text/html\n\none{'<div>' * 5000}two{'</div>' * 5000}three", "a.eml")
    assert reader.inputs(path, TEXT_MODEL)[0].texts["text"] == ["one\ntwo\nthree"]


def test_texts_that_only_start_like_mail_stay_whole(reader):
    for label in BODIES:
        (reader.folder / label).mkdir()
        for name in "ab":
            reader.file(f"From: {name}\nSubject: {label}\n\nwords", f"{label}/{name}.txt")
    assert reader.training(reader.folder)[0].texts["text"][0] == "From: a\nSubject: billing\n\nwords"
