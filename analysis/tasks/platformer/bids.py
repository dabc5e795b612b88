"""Each game as a BIDS run of key events."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from analysis.export.bids_events import as_events, seconds, sidecar
from analysis.export.bids_files import write_json, write_tsv
from analysis.tables.definition import TableDefinition
from analysis.tables.session_data import BlockData


def write_games(
    stem: Path, data: BlockData, games_table: TableDefinition, keys_table: TableDefinition
) -> None:
    games, keys = (table.rows_of(data.session_data, data.block.name) for table in (games_table, keys_table))
    if not len(games):
        return
    write_tsv(stem.with_name(f"{stem.name}_beh.tsv"), games.drop_columns("participant"))
    write_json(stem.with_name(f"{stem.name}_beh.json"), sidecar(data, games_table))
    events = as_events(keys, {"onset": seconds(keys["time_ms"]), "duration": pa.repeat(0, len(keys))})
    for number, game in enumerate(data.record.games, 1):
        if len(run := events.filter(pc.equal(events["game"], game.game))):
            write_tsv(stem.with_name(f"{stem.name}_run-{number}_events.tsv"), run)
    if len(keys):
        write_json(stem.with_name(f"{stem.name}_events.json"), sidecar(data, keys_table))
