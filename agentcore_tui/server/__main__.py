"""Starting the server's process."""

import gc

if __name__ == "__main__":
    gc.disable()  # Until `interpreter.load_everything`, nearly all that is made lives for ever.
    from agentcore_tui.server.process import main

    main()
