"""Instructions on a live table, without the studio's server."""

import pyarrow.parquet as pq

from blockfactory.studio.runs import InstructionRun, by_parser


def carried_out(table, sentence):
    """The run of an instruction that must succeed."""
    table.begin()
    run = InstructionRun(1, sentence, None, 1)
    run.state, run.message = by_parser(run, table)
    assert run.state == "success", (sentence, run.message)
    return run


def episodes_of(dataset):
    [file] = dataset.glob("meta/episodes/*/*.parquet")
    return pq.read_table(file).to_pylist()
