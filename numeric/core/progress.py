"""A progress bar for work that turns out to take seconds."""


def report_progress(share: float) -> None:
    pass
