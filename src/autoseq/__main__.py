from autoseq._cli.app import main

main()
