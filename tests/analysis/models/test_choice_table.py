import numpy as np
import pytest
from pytest import approx

from analysis.models.data.choice_table import read_choices, read_decisions
from analysis.models.report.behaviour import cooperation_by_index
from experiment_protocols.errors import PlaylabError
from tests.support.shared import public_data

HEADER = "participant,supergame,period,choice,other_choice,T,R,P,S"
ROWS = ["7,1,1,C,D,5,3.5,1,0", "7,1,2,D,D,5,3.5,1,0", "7,10,1,D,C,5,4,1,0", "12,1,1,C,C,5,3.5,1,0"]


def read(tmp_path, *lines):
    path = tmp_path / "choices.csv"
    path.write_text("\n".join(lines), encoding="utf-8")
    return read_choices(path)


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER, *ROWS],
        [HEADER, *reversed(ROWS)],
        [
            "Study 2",
            "",
            "Subject;Match;Round;Move;Partner choice;Payoff T;Payoff R;Payoff P;Payoff S",
            *(
                row.replace(",", ";").replace(".", ",").replace("C", "Cooperate").replace("D", "d")
                for row in ROWS
            ),
        ],
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, lines):
    [group] = read(tmp_path, *lines)
    assert [player.code for player in group.players] == ["7", "12"]
    trials = group.trials[0]
    assert (trials.moves.tolist(), trials.opponent_moves.tolist()) == ([0, 1, 1], [1, 1, 0])
    assert trials.new_partner.tolist() == [True, False, True]
    assert trials.payoffs[:, 1].tolist() == [3.5, 3.5, 4]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("7,1,3,1,D,5,3,1,0", "line 6: choice is '1'. Write C"),
        ("7,1,3,C,,5,3,1,0", "line 6: opponent_choice is empty"),
        ("7,1,2,C,D,5,3,1,0", "line 6: this participant has the same trial on line 3"),
        ("7,1,3,C,D,3,5,1,0", "T > R > P > S"),
        ("7,1,3,C,D,5,3,1,-1", "none may be below 0"),
        ("7,1,3,C,D,5e9,3,1,0", "another unit"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    with pytest.raises(PlaylabError, match=message):
        read(tmp_path, HEADER, *ROWS, row)


def test_a_column_of_one_code_is_refused(tmp_path):
    with pytest.raises(PlaylabError, match="line 2002: a participant may have 2,000 games"):
        read(tmp_path, HEADER, *ROWS[:1] * 2001)


def test_too_many_participants_are_refused_before_they_are_read(tmp_path):
    with pytest.raises(PlaylabError, match="limit of 2,000 participants"):
        read(tmp_path, HEADER, *(f"{code},1,1,?,D,5,3,1,0" for code in range(2001)))


def test_an_export_keeps_kinds_apart_and_the_excluded_out(tmp_path):
    who = {"A": "participant,finished", "B": "participant,excluded", "C": "pilot,finished", "SIM001": ","}
    rows = (f"{code},1,1,C,D,5,3,1,0,{about}" for code, about in who.items())
    groups = read(tmp_path, f"{HEADER},kind,status", *rows)
    assert [(group.noun, [player.code for player in group.players]) for group in groups] == [
        ("participant", ["A"]),
        ("pilot participant", ["C"]),
        ("simulated participant", ["SIM001"]),
    ]
    assert groups[0].notices == ("Left out as excluded: 1 participant (B).",)


def test_what_is_left_out_is_named(tmp_path):
    rows = [f"{row},0,x" for row in ROWS] + ["7,10,2,C,C,5,4,1,0,1,x", "13,1,1,C,C,5,4,1,0,1,x"]
    [group] = read(tmp_path, "Study 2", f"{HEADER},excluded,mood", *rows)
    said = " ".join(group.notices)
    assert all(
        part in said for part in ("header: line 1", "not used: mood", "2 decisions", "participant (13)")
    )
    assert group.trials[0].scored.tolist() == [True, True, True, False] and len(group.players) == 2
    assert read(tmp_path, HEADER, *ROWS)[0].notices == ()


@pytest.mark.parametrize(
    ("games", "periods", "starts", "remark"),
    [
        ("1122", "1212", "1010", "read as the supergame"),
        ("1122", "1234", "1010", "read as the supergame"),
        ("bbaa", None, "1010", "read as the supergame"),
        ("1234", "1111", "1111", "read as the supergame"),
        ("1234", None, "1000", "each of its values is a single round"),
        ("3142", "1234", "1000", "each of its values is a single round"),
        ("aaba", "1234", "1000", "come back"),
    ],
)
def test_a_game_column_marks_supergames_only_where_it_can(tmp_path, games, periods, starts, remark):
    header = "id,choice,other.choice,T,R,P,S,game" + ",period" * bool(periods)
    cells = map(",".join, zip(games, periods, strict=True)) if periods else games
    rows = [f"1,{move},d,5,3,1,0,{cell}" for move, cell in zip("cddd", cells, strict=True)]
    [group] = read(tmp_path, header, *(rows[::-1] if periods else rows))
    assert group.trials[0].new_partner.tolist() == [start == "1" for start in starts]
    assert group.trials[0].moves.tolist() == [0, 1, 1, 1] and remark in group.notices[0]


@pytest.mark.parametrize(("corner", "separator"), [('"",', ","), ("", " "), ("", "\t")])
def test_stratests_data_as_r_writes_it(tmp_path, corner, separator):
    lines = [
        corner + '"treatment","id","game","period","choice","other.choice","input"',
        '"1","D5",1,1,1,"c","d",NA',
        '"2","D5",1,1,2,"d","d","cd"',
        '"3","D75",1,1,1,"d","c",NA',
    ]
    (tmp_path / "r.txt").write_text("\n".join(lines).replace(",", separator), encoding="utf-8")
    first, second = read_decisions(tmp_path / "r.txt", "treatment")
    assert (first.label, "".join(first.rows.choice), second.label, len(second.rows)) == ("D5", "CD", "D75", 1)
    assert "Columns not used: row.names, input." in first.notices


@pytest.mark.parametrize("column", ["supergame", "game"])
def test_a_split_ignores_letter_case_and_never_cuts_a_supergame(tmp_path, column):
    def split(*levels):
        rows = (f"7,{1 + row // 2},{row},C,D,{level}" for row, level in enumerate(levels))
        text = "\n".join([f"id,{column},period,choice,other_choice,arm", *rows])
        (tmp_path / "arms.csv").write_text(text, encoding="utf-8")
        return [(group.label, len(group.rows)) for group in read_decisions(tmp_path / "arms.csv", "arm")]

    assert split("Low", "low", "High", "High") == [("Low", 2), ("High", 2)]
    with pytest.raises(PlaylabError, match="changes within a supergame of participant 7"):
        split("Low.", "Low", "Low", "Low")


def test_an_exports_blocks_timeouts_and_hidden_outcomes(tmp_path):
    header = "id,trial,block,supergame,choice,default_choice,other_choice,training,feedback_shown,T,R,P,S"
    rows = ["1,try,,C,,C,1,1", "2,a,,C,,C,0,1", "3,a,,,D,C,0,1", "4,a,,,,,0,1", "5,a,,C,,D,0,1"]
    rows += ["6,b,1,D,,D,0,1", "7,b,2,C,,D,0,1", "8,blind,,C,,D,0,0"]
    a, b = read(tmp_path, f"{header},dilemma_settings", *(f"7,{row},5,3,1,0,d-1" for row in rows))
    assert (a.label, a.trials[0].moves.tolist(), a.trials[0].scored.tolist()) == (
        "block a",
        [0, 1, 0],
        [1, 0, 1],
    )
    assert (b.label, b.trials[0].new_partner.tolist()) == ("block b", [True, True])
    for part in ("alone: 1 row of try", "hidden: 1 row of blind", "timed out: 1 round", "no move: 1 round"):
        assert part in " ".join(a.notices)
    [other] = read(tmp_path, f"{HEADER},block", *(f"{row},{block}" for block, row in enumerate(ROWS)))
    assert "block is not used" in other.notices[0]


def test_a_missing_column_is_named(tmp_path):
    with pytest.raises(PlaylabError, match="opponent_choice"):
        read(tmp_path, HEADER.replace("other_choice", "note"), *ROWS)


def test_missing_trials_are_pointed_out(tmp_path):
    [group] = read(tmp_path, HEADER, *ROWS, "7,1,4,C,D,5,3,1,0")
    assert "1 participant have gaps" in group.notices[0]


def test_dal_bo_and_frechettes_data_read_as_published():
    [group] = read_choices(public_data("dilemma/dal_bo_frechette_2011.csv"))
    games = np.array([len(trials.moves) for trials in group.trials])
    assert (len(games), games.sum()) == (266, 7358)
    levels, [rates] = cooperation_by_index([group])
    pooled = np.nansum(rates.T * games, axis=1) / (np.isfinite(rates.T) @ games)
    assert levels.tolist() == [0.18, 0.39, 0.61] and pooled == approx([0.187, 0.418, 0.672], abs=0.0005)
