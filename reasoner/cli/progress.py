"""Progress on standard error, once work has lasted long enough to look like a hang."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Progress:
    def __init__(self, message: str) -> None:
        self.message, self.news = message, False
        self.share: float | None = None
        self.finished = threading.Event()

    def __call__(self, message: str, share: float | None = None) -> None:
        self.message, self.share, self.news = message, share, True

    def steps(self, done: int, total: int) -> None:
        self(f"Learning: {done:,} of {total:,} steps", done / total) if done < total else self("Solving")

    def show(self) -> None:
        """A terminal gets a bar. A log gets a line now and then, if the work has news."""
        if self.finished.wait(1.5):
            return
        if not sys.stderr.isatty():
            while not self.finished.wait(4):
                if self.news:
                    print(self.message, file=sys.stderr, flush=True)
            return
        from rich import console, progress

        columns = progress.BarColumn(), progress.TextColumn("{task.description}", markup=False)
        with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
            task = bar.add_task(self.message, total=None)
            while not self.finished.wait(0.2):
                bar.tasks[0].total = None if self.share is None else 1
                bar.update(task, description=self.message, completed=self.share or 0)


@contextmanager
def working(message: str) -> Iterator[Progress]:
    progress = Progress(message)
    thread = threading.Thread(target=progress.show, daemon=True)
    thread.start()
    try:
        yield progress
    finally:
        progress.finished.set()
        thread.join()
