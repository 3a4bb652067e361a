from agentcore_tui.cli import main

main()
