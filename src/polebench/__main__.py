from polebench.cli import main

main()
