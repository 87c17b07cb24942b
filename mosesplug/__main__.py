from mosesplug.cli import main

raise SystemExit(main())
