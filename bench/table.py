"""Printing Markdown tables, a row at a time."""


def table(*head: str) -> None:
    print()
    row(*head)
    print("|---" * len(head) + "|")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms"
