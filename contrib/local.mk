completionsdir = $(datadir)/bash-completion/completions
examplesdir = $(docdir)/examples
unitdir = $(prefix)/lib/systemd/system

examples_DATA = %D%/crontab %D%/smm.ini $(wildcard $(srcdir)/%D%/*.yml)
examples_SCRIPTS = %D%/requeue-rejected

# One changes its name on the way, and the other the program's path.
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(completionsdir)' '$(DESTDIR)$(unitdir)'
	$(INSTALL_DATA) $(srcdir)/%D%/smm.bash '$(DESTDIR)$(completionsdir)/smm'
	sed 's|/usr/bin/smm|$(bindir)/smm|' $(srcdir)/%D%/smm.service >'$(DESTDIR)$(unitdir)/smm.service'
	chmod 644 '$(DESTDIR)$(unitdir)/smm.service'

uninstall-local:
	rm -f '$(DESTDIR)$(completionsdir)/smm' '$(DESTDIR)$(unitdir)/smm.service'

# The builds below are not part of this one, so must not inherit its options.
afresh = env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL
test_installing = PYTHONDONTWRITEBYTECODE=1 $(or $(PYTHON),python3) -m pytest -q \
	$(srcdir)/tests/test_installing.py

.PHONY: deb debcheck clonecheck clean-packages
deb: dist
	@grep -qF 'smm ($(VERSION)-' $(srcdir)/%D%/debian/changelog || \
		{ echo 'Add version $(VERSION) to contrib/debian/changelog first.' >&2; exit 1; }
	rm -rf deb && mkdir deb && tar -xzf $(distdir).tar.gz -C deb
	cd deb/$(distdir) && cp -R %D%/debian . && $(afresh) dpkg-buildpackage --build=binary --no-sign
	rm -rf deb/$(distdir)
	@echo 'The package is' deb/smm_*.deb

installcheck-local:
	SMM_PREFIX='$(DESTDIR)$(prefix)' $(test_installing)

debcheck: deb
	lintian --fail-on error deb/smm_*.deb
	SMM_DEB="$$(realpath deb/smm_*.deb)" $(test_installing)

# Installs what is committed, and removes the clone before the result is tried.
clonecheck:
	rm -rf clone && git clone --quiet 'file://$(abs_top_srcdir)' clone/source
	cd clone/source && autoreconf --install && \
		./configure --quiet --prefix='$(abs_builddir)/clone/prefix' && \
		$(afresh) make -s -j"$$(nproc)" install
	rm -rf clone/source
	SMM_PREFIX='$(abs_builddir)/clone/prefix' $(test_installing)

clean-local: clean-packages
clean-packages:
	rm -rf deb clone
