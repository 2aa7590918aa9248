# Each example keeps its folders when it is installed.
example_scripts = bridge/run cluster/run ship/run waterways/run
example_files = example.sh waterways/mail-server.sh bridge/messages.hl7 ship/ship.sql \
	ship/shore.sql cluster/broker.sh \
	$(patsubst $(srcdir)/%D%/%,%,$(wildcard $(addprefix $(srcdir)/%D%/, \
		*/*/*/smm.config.txt */*/smm.config.txt */hub/*/*.xs[dl] */notices/*)))

EXTRA_DIST += $(addprefix %D%/,$(example_scripts) $(example_files))

install-data-hook:
	for file in $(example_scripts) $(example_files); do \
		case $$file in */run) mode=755 ;; *) mode=644 ;; esac; \
		$(INSTALL) -D -m $$mode $(srcdir)/%D%/$$file '$(DESTDIR)$(examplesdir)'/$$file || exit; \
	done

uninstall-hook:
	for file in $(example_scripts) $(example_files); do \
		rm -f '$(DESTDIR)$(examplesdir)'/$$file; \
	done
