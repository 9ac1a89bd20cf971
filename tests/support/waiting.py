import time


def wait_for(condition, what, seconds=90):
    """Return the condition's first true value. `what` may be a function, to describe things as they are by then."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what() if callable(what) else what}")
        time.sleep(0.02)
    return value
