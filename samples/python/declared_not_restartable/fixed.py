"""The same handshake, which halfdone.toml declares not restartable."""

import asyncio


class Session:
    stage = "new"

    async def handshake(self):
        assert self.stage != "greeting", "a handshake is under way"
        self.stage = "greeting"
        await asyncio.sleep(0)
        self.stage = "open"


async def main():
    await Session().handshake()


if __name__ == "__main__":
    asyncio.run(main())
