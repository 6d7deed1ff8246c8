from memsyncd.cli.main import main

main()
