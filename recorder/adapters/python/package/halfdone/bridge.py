"""What halfdone replaces when it explores the program."""

halfdone_cancels = False


def declare(
    role: str, function: object, partner: object, job: str, reason: str, source: str
) -> None:
    """`function` and `partner` are functions or names."""
