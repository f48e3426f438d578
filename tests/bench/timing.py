"""How every benchmark measures and prints: contenders take turns in one run, and the best time counts."""

import math
import time

ROUNDS = 3


def race(contenders, seconds=0.15):
    """Return the best time of each named callable. Each gets one warm-up call and `seconds` per round."""
    best = dict.fromkeys(contenders, math.inf)
    for contender in contenders.values():
        contender()
    for _ in range(ROUNDS):
        for name, contender in contenders.items():
            time.sleep(0.05)  # the last contender's idle threads spin for a while
            stop = time.perf_counter() + seconds
            while (start := time.perf_counter()) < stop:
                contender()
                best[name] = min(best[name], time.perf_counter() - start)
    return best


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e3)):
        if seconds * scale >= 0.9995:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def heading(title):
    print(f"\n### {title}\n\n| Work | Ours | Compared with | Its time | Ratio |\n" + "|---" * 5 + "|")


def compare(work, ours, peers):
    """Print one table row: how many times faster `ours` is than the fastest of `peers`."""
    times = race({"ours": ours, **peers})
    own = times.pop("ours")
    fastest = min(times, key=times.get)
    ratio = times[fastest] / own
    cells = (
        work,
        duration(own),
        fastest,
        duration(times[fastest]),
        f"{ratio:.{2 if ratio >= 0.01 else 3}f}x",
    )
    print("| " + " | ".join(cells) + " |", flush=True)
