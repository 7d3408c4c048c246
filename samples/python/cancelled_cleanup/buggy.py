"""A rollback runs inside the scope that was cancelled, so it is cancelled too."""

import trio


class Transaction:
    async def execute(self):
        await trio.sleep(0.01)

    async def rollback(self):
        await trio.sleep(0.01)


async def update(transaction):
    try:
        await transaction.execute()
    except BaseException:
        await transaction.rollback()
        raise


async def main():
    with trio.move_on_after(5):
        await update(Transaction())


if __name__ == "__main__":
    trio.run(main)
