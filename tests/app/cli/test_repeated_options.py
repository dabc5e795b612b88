import argparse

import pytest

from app.cli.main import build_parser, main


def options_with_values(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from options_with_values(command)
        elif action.option_strings and action.nargs != 0:
            yield parser, action


def test_every_option_of_every_command_keeps_both_values_or_refuses(capsys):
    options = list(options_with_values(build_parser()))
    assert len(options) > 50
    for parser, action in options:
        namespace = argparse.Namespace()
        action(parser, namespace, ["first"])
        try:
            action(parser, namespace, ["second"])
        except SystemExit:
            assert f"{action.option_strings[0]} is given more than once" in capsys.readouterr().err
        else:
            assert "first" in str(getattr(namespace, action.dest)), (parser.prog, action.dest)


def test_a_second_store_is_refused_before_anything_runs(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["simulate", "--db", str(tmp_path / "a.db"), f"--db={tmp_path / 'b.db'}"])
    assert "--db is given more than once" in capsys.readouterr().err
    assert not list(tmp_path.glob("*.db"))


def test_the_same_value_twice_and_a_parser_used_twice_are_fine():
    parser = build_parser()
    assert parser.parse_args(["verify", "--db", "a", "--db", "a"]).db == "a"
    assert parser.parse_args(["verify", "--db", "b"]).db == "b"
