"""Work for a stage, in a module that its processes can import."""


def take_everything(folder, engine, orders):
    taken = list(orders)
    (folder / engine.device).write_text(str(len(taken)))
    yield from taken
