"""A rollback is shielded from the cancellation, and has a timeout of its own."""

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
        with trio.move_on_after(1, shield=True):
            await transaction.rollback()
        raise


async def main():
    with trio.move_on_after(5):
        await update(Transaction())


if __name__ == "__main__":
    trio.run(main)
