"""A map so small that agents learn it in seconds: a pit, an enemy and a ladder."""

from experiment_protocols.protocol.loading import load_protocol

TINY_MAP = """\
#..................#
#..................#
#..................#
#........P.........#
################H###
#...............H..#
#...............H..#
#...............H..#
#.S........E....H..#
######^^############
"""


def tiny_protocol_file(folder, time_limit_s=30):
    (folder / "tiny.txt").write_text(TINY_MAP, encoding="utf-8")
    text = 'tasks = ["platformer"]\n[platformer]\nmap = "tiny.txt"\nplay = ["OG", "RG"]\n'
    (folder / "tiny.toml").write_text(f"{text}time_limit_s = {time_limit_s}\n", encoding="utf-8")
    return folder / "tiny.toml"


def tiny_protocol(folder):
    return load_protocol(tiny_protocol_file(folder))
