"""Ctrl-C reaches work that has no rounds, and a daemon thread does not spoil the exit."""

import os
import signal
import threading

import numpy as np
import pytest
import scipy.sparse
from samples import FAST, regression, script

import shardboost as sb


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("output", ["value", "shap"])
def test_signals_are_handled_during_a_prediction_and_can_end_it(output, threads):
    """Signals that had to wait for its end would be handled as one."""
    x, y = regression(100)
    model = sb.train(FAST, sb.Dataset(x, y), rounds=5000, eta=0.001, device="cpu", threads=threads)
    expected, places = model.predict(x[:2], output), []

    def interrupt_at_third(_, frame):
        places.append((frame.f_code.co_name, frame.f_lasti))
        if places[-3:] == [("_predict", frame.f_lasti)] * 3:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    usual = signal.signal(signal.SIGALRM, interrupt_at_third)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
            model.predict(np.broadcast_to(x[0], (1_000_000, 5)), output)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)
    assert (model.predict(x[:2], output) == expected).all()


def test_ctrl_c_ends_the_binning():
    x = scipy.sparse.eye(100_000, 5000, format="csr")
    with sb.Pool(sb.Dataset(x, np.arange(100_000.0)), 2, "cpu", threads=1) as pool:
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
