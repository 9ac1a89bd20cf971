from illocute_stream.cli import main

main()
