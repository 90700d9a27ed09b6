from sortal.cli.main import main

main()
