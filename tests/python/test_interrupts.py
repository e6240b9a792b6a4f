"""Ctrl-C reaches work that has no rounds, and a daemon thread does not spoil the exit."""

import contextlib
import os
import signal
import threading

import numpy as np
import pytest
from samples import FAST, regression, script

import shardboost as sb


@contextlib.contextmanager
def ended_by_third_signal():
    """That one call of a prediction handles. Signals that had to wait for its end would be handled as one."""
    places = []

    def interrupt_at_third(_, frame):
        places.append((frame.f_code.co_name, frame.f_lasti))
        if places[-3:] == [("_predict", frame.f_lasti)] * 3:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    usual = signal.signal(signal.SIGALRM, interrupt_at_third)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("output", ["value", "shap"])
def test_signals_are_handled_during_a_prediction_and_can_end_it(output, threads):
    x, y = regression(100)
    model = sb.train(FAST, sb.Dataset(x, y), rounds=5000, eta=0.001, device="cpu", threads=threads)
    expected = model.predict(x[:2], output)
    with ended_by_third_signal():
        model.predict(np.broadcast_to(x[0], (1_000_000, 5)), output)
    assert (model.predict(x[:2], output) == expected).all()


@pytest.mark.gpu
@pytest.mark.parametrize("output", ["value", "shap"])
def test_ctrl_c_ends_a_prediction_on_a_gpu(output):
    x, y = regression(2000)
    model = sb.train({"max_leaves": 255, "min_child_samples": 1}, sb.Dataset(x, y), rounds=1000, eta=0.001)
    expected = model.predict(x, output, device="cuda")
    rows = np.broadcast_to(x[0], (50_000_000 if output == "value" else 2_000_000, 5))
    with ended_by_third_signal():
        model.predict(rows, output, device="cuda")
    assert (model.predict(x, output, device="cuda") == expected).all()


@pytest.mark.parametrize("shards", [1, 2])
def test_ctrl_c_ends_the_binning(shards):
    x = np.broadcast_to(np.arange(200_000.0)[:, None], (200_000, 400))
    with sb.Pool(sb.Dataset(x, x[:, 0]), 2, f"cpu:{shards}", threads=1, shards=shards) as pool:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            pool.evaluate({"rounds": 10**8})
        assert pool.status.plans == 0


@pytest.mark.parametrize(
    "work",
    [
        "sb.train(ENDLESS, data)",
        "sb.cv(ENDLESS, data, callbacks=[lambda _: time.sleep(0.001)])",
        "sb.sweep({'seed': range(10**4)}, data, FAST, out='out')",
        "[model.predict(x) for _ in range(10**8)]",
    ],
)
def test_python_exits_in_good_order_while_a_daemon_thread_works(work):
    done = script(f"""
        import threading, time
        from samples import *

        ENDLESS = {{"rounds": 10**8, "learning_rate": 1e-6, "threads": 1}}
        x, y = regression()
        data, model = sb.Dataset(x, y), model_of(x, y)

        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)  # so that the thread asks for the GIL while the interpreter is exiting

        time.lingering = Lingering()
        threading.Thread(target=lambda: {work}, daemon=True).start()
        time.sleep(0.3)
    """)
    assert done.stderr == ""
