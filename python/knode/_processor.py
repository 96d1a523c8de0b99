"""Refuses a processor that is too old for this build, before any code that needs a newer one runs.

A build for a level of x86-64, such as the wheel, puts a small library beside this file. The library
is compiled from cmake/processor.c, and runs on every x86-64 processor.
"""

import os


def check() -> None:
    """Raises ImportError if the processor lacks instructions that the compiled module uses."""
    library = os.path.join(os.path.dirname(os.path.abspath(__file__)), "libknode_processor.so")
    if not os.path.exists(library):
        return

    import ctypes

    complaint = ctypes.CDLL(library).knode_processor_complaint
    complaint.argtypes, complaint.restype = [], ctypes.c_char_p
    if message := complaint():
        raise ImportError(f"knode: {message.decode()}", name="knode")
