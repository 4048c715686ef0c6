"""Work for a child process that begins a file and then never reports again, as a long call into GDAL does."""

from threading import Event

from overflight.engine.storage.outputs import staged


def write_for_ever(output, progress):
    with staged(output, overwrite=True) as draft:
        draft.write_text("half")
        print("stalled", flush=True)
        while True:
            Event().wait(0.05)
