import re

import openpyxl
import pytest

from app.cli.main import main
from app.start.protocols import describe
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.design import Design
from experiment_protocols.protocol.fingerprints import all_wording
from experiment_protocols.protocol.loading import load_design, load_protocol
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.protocol.template import protocol_template
from experiment_protocols.protocol.text_checks import giveaway_words
from experiment_protocols.protocol.wording import LANGUAGES, PLACEHOLDER, shipped_language
from experiment_protocols.studies import BUILT_IN
from tests.support.protocols import protocol_with

ITEM = '[[questionnaire]]\nid = "a"\ntext = "?"\n'
GAMES = ((70, 66, 12, 10), (70, 66, 60, 10))


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", newline="\n"):
        (tmp_path / "mine.toml").write_text(text, encoding=encoding, newline=newline)
        return load_protocol(tmp_path / "mine.toml")

    return load


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_protocols_are_neutral_and_survive_storing(name):
    protocol = load_protocol(name.upper())
    assert giveaway_words(protocol) == []
    assert Protocol.model_validate_json(protocol.model_dump_json()) == protocol


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_new_protocol_equals_its_base_however_notepad_saves_it(tmp_path, name):
    (tmp_path / f"{name}.toml").write_text(protocol_template(name, "en"), "utf-8-sig", newline="\r\n")
    assert load_design(tmp_path / f"{name}.toml") == load_design(name)


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_translations_ask_and_store_the_same(load, language):
    english, other = load_protocol("full"), load(f'language = "{language}"')

    def shape(protocol):
        texts = {
            key: (
                {name for _, name in PLACEHOLDER.findall(text)} - {"other", "Other", "computer"},
                text.count("---"),
            )
            for key, text in protocol.texts.items()
        }
        checks = protocol.settings("dilemma").comprehension + protocol.settings("platformer").comprehension
        items = [
            (item.id, item.kind, list(item.options), item.least, item.most)
            for item in protocol.settings("questionnaire").items
        ]
        return texts, items, [check.options.index(check.answer) for check in checks]

    assert shape(other) == shape(english)
    assert all(other.texts[key] != text for key, text in english.texts.items())
    assert not re.search("сътрудн|затворни|дилем|предател|işbirli|mahk[uû]m|ikilem", str(other.texts).lower())


def test_changing_the_language_of_a_new_file_keeps_only_own_texts(load):
    text = protocol_template("full", "en").replace('language = "en"', 'language = "tr"')
    protocol = load(text.replace('finish = "Finish"', 'finish = "Son"'))
    assert (protocol.texts["next"], protocol.texts["finish"]) == ("Devam", "Son")
    assert protocol.settings("questionnaire").items[0].text == "Kaç yaşındasınız?"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[dilemma]\nfeedbak_s = 2", "dilemma.feedbak_s: there is no such setting; did you mean feedback_s?"),
        ("[dilemma]\nGames_Seed = 2", "did you mean games_seed?"),
        ("[dilema]\nfeedback_s = 2", "did you mean dilemma?"),
        ("[dilemma]\nfeedback_s = -1", "dilemma.feedback_s: '-1' is not valid; make it greater than 0"),
        ("[dilemma]\nfeedback_s = true", "dilemma.feedback_s: write a number"),
        ("[dilemma]\nfeedback_s = nan", "dilemma.feedback_s"),
        ("[dilemma]\nfeedback_s = 1,5", "line 2"),
        ("[dilemma]\ngames_per_index = 2", "training_games leaves none of the 10 games"),
        ("[dilemma]\ngames = [[5, 2, 3, 0]]", "in game 1, [5, 2, 3, 0], the payoffs must fall"),
        ('[dilemma]\npayoff_table = "gone.csv"', "dilemma.payoff_table: there is no file"),
        ('[dilemma.opponent]\nstrategy = "nice"', "dilemma.opponent.strategy: 'nice' is not valid; make it"),
        ('[dilemma.opponent]\nstrategy = "sequence"', "write the sequence as C and D"),
        ("dilemma = 3", "dilemma: this is a [table]"),
        ("[payment]\nround_to = 0.001", "round_to has more than 2 decimals"),
        ('[platformer]\nplay = ["OG", "XX"]', "play names 'XX'"),
        ('[platformer]\nplay = ["OG", "og"]', "more than once"),
        ('[platformer]\nmap = "gone.txt"', "platformer.map: there is no file"),
        (
            "[platformer.versions.OG]\nskins = 1",
            "platformer.versions.OG.skins: there is no such setting; did",
        ),
        ('[texts]\nconsnet = "Hi"', "texts.consnet: there is no such text; did you mean consent?"),
        ('[texts]\npayment = "{monye}"', "did you mean money?"),
        ('[[questionnaire]]\nid = "a"\nkind = "choice"\ntext = "?"', "questionnaire[1]: a choice needs"),
        ('[[questionnaire]]\nid = "a"\nkind = "text"', "questionnaire[1].text: this is missing"),
        ("[payment]\nquestionnaire = []", "wrong place; move it to the top of the file"),
        ('[dilemma]\nstrategy = "grim"', "move it under [dilemma.opponent]"),
        ('payoff_table = "games.csv"', "move it under [dilemma]"),
        ("questionnaire = []\n[[questionnaire]]", "An earlier line sets the same thing"),
        ("[dilemma]\ngames = [{T = 70, R = 66, P = 12, S = 10}]", "write each game as [T, R, P, S]"),
        ("[dilemma]\ngames = [" + "[70, 66, 12, 10]," * 2001 + "]", "give at most 2,000"),
        (ITEM + 'kind = "choice"\noptions = ["a", "a", "b"]', "'a' more than once"),
        (ITEM + 'kind = "choice"\noptions = ["a", ""]', "write some text"),
        (ITEM + 'kind = "text"\noptions = ["a", "b"]', "only a choice shows its options"),
        ("[payment]\nper_point = 1e99999999999999999999999", "far too large"),
        ("a." * 100_000 + "a = 1", "nested too deeply"),
        ('language = "de"', "choose from en, bg, tr"),
        ("tasks = []", "tasks"),
        ("# nothing yet", "sets nothing"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * 1_000_001, "larger than"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_names_its_key_and_remedy(load, text, words):
    with pytest.raises(PlaylabError, match=r"^mine\.toml: .*" + re.escape(words)):
        load(text)


def test_an_own_text_stands_even_where_it_equals_another_languages(load):
    assert load('language = "bg"\n[texts]\nspace_bar = "Space"').texts["space_bar"] == "Space"


@pytest.mark.parametrize(
    ("order", "pay"), [("listed", "1.00 EUR to 9.00 EUR"), ("random", "1.00 EUR to 70.00 EUR")]
)
def test_the_summary_leaves_unpaid_training_out_of_the_pay(load, order, pay):
    protocol = load(
        "[payment]\nper_point = 1\n[dilemma]\ngames = [[70, 66, 12, 10], [9, 7, 2, 1]]\n"
        f'training_games = 1\ntraining_paid = false\norder = "{order}"'
    )
    assert f"Payment: {pay}" in describe(Design((protocol,)))


def test_own_items_versions_and_design(load):
    protocol = load(
        '[platformer]\nplay = ["og", "Dark"]\ndesign = "between"\n'
        '[platformer.versions.Dark]\nskin = "boxes"\n'
        '[[questionnaire]]\nid = "hand"\nkind = "choice"\ntext = "Hand?"\noptions = ["Left", "Right"]\n'
        '[[questionnaire]]\nid = "hardest"\nkind = "game"\ntext = "Hardest?"'
    )
    assert protocol.name == "mine"
    assert [cell.levels["platformer"]["game_order"] for cell in protocol.cells] == [("OG",), ("Dark",)]
    assert [(item.id, item.options) for item in protocol.settings("questionnaire").items] == [
        ("hand", {"Left": "Left", "Right": "Right"}),
        ("hardest", {}),
    ]


def test_fixed_words_may_be_typed_in_any_case(load):
    typed = 'language = "BG"\ntasks = ["Dilemma"]\n[dilemma.opponent]\nstrategy = "GRIM "'
    assert load(typed) == load(typed.lower().replace("grim ", "grim"))


OWN_TABLE = '[dilemma]\ntraining_games = 0\npayoff_table = "{}"'


@pytest.mark.parametrize(
    "table",
    [
        "T,R,P,S\n70,66,12,10\n70,66,60,10\n",
        "My games\r\n\r\nT;R;P;S;CI\r\n70;66;12;10;0,9\r\n;;;;\r\n70;66;60;10;0,1\r\n",
        "s\tp\tr\tt\tnote\n10\t12\t66\t70.0\tfirst\n\n10\t60\t66\t70\t\n",
    ],
)
def test_payoff_tables_as_people_save_them(load, tmp_path, table):
    (tmp_path / "games.csv").write_bytes(table.encode())
    assert load(OWN_TABLE.format("games.csv")).settings("dilemma").games == GAMES


def test_a_payoff_workbook(load, tmp_path):
    book = openpyxl.Workbook()
    for row in [["Games"], [], list("TRPS"), *GAMES]:
        book.active.append(row)
    book.save(tmp_path / "games.xlsx")
    assert load(OWN_TABLE.format("games.xlsx")).settings("dilemma").games == GAMES


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("70,66,12,10,0.5", "CI is 0.5"),
        ("70,66.5,12,10,", "whole"),
        ("66,70,12,10,", "T > R"),
        ("70,,12,10,", "R"),
    ],
)
def test_a_wrong_game_is_named_by_its_line(load, tmp_path, row, words):
    (tmp_path / "games.csv").write_text(f"T,R,P,S,CI\n70,66,60,10,0.1\n{row}\n")
    with pytest.raises(PlaylabError, match=f"line 3.*{words}"):
        load(OWN_TABLE.format("games.csv"))


def test_check_has_the_solver_try_an_own_map(tmp_path, capsys):
    protocol = tmp_path / "mine.toml"
    protocol.write_text('[platformer]\nmap = "map.txt"\nplay = ["OG"]\n[texts]\nchoose = "Cooperate?"')
    (tmp_path / "map.txt").write_text(".......\n.......\n.S...P.\n#######\n")
    assert main(["protocol", "check", str(protocol)]) == 0
    assert "'cooperate', which may tip them off" in capsys.readouterr().out
    (tmp_path / "map.txt").write_text("...#...\n...#...\n.S.#.P.\n#######\n")
    assert main(["protocol", "check", str(protocol)]) == 1
    assert "mine.toml: platformer.map:" in capsys.readouterr().err


def test_new_never_overwrites(tmp_path):
    (tmp_path / "mine.toml").write_text("my work")
    assert main(["protocol", "new", "full", str(tmp_path / "mine.toml")]) == 1
    assert (tmp_path / "mine.toml").read_text() == "my work"


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_shipped_text_is_listed_so_that_rewording_it_splits_no_study(language):
    """Run scripts/list_shipped_texts.py after changing a text."""
    protocol = protocol_with("full", language=language, tasks=["dilemma", "platformer", "svo"])
    assert [text for text in all_wording(protocol).values() if not shipped_language(text)] == []
