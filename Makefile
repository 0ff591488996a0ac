GO ?= go
BUILD ?= build
DIST ?= dist
CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
LDFLAGS ?= -Wl,-z,relro,-z,now
WARNINGS ?= -Wall -Wextra -Werror
GO_LDFLAGS ?=
# A cross build cannot run its own programs, so it names a native build's folder.
NATIVE ?= $(BUILD)

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
SBINDIR ?= $(PREFIX)/sbin
LIBEXECDIR ?= $(PREFIX)/libexec
DATADIR ?= $(PREFIX)/share
DOCDIR ?= $(DATADIR)/doc/keytempo
MANDIR ?= $(DATADIR)/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
SELINUXDIR ?= $(DATADIR)/selinux/packages
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
FISHDIR ?= $(DATADIR)/fish/vendor_completions.d

# libpam, the system bus and pam-auth-update do not look under /usr/local, so
# with that prefix their files go where they do look.
SYSTEM_PREFIX = $(if $(filter /usr/local,$(PREFIX:%/=%)),/usr,$(PREFIX))
MULTIARCH = $(shell $(CC) -print-multiarch)
PAMDIR ?= $(SYSTEM_PREFIX)/$(if $(MULTIARCH),lib/$(MULTIARCH),$(notdir $(shell $(CC) -print-multi-os-directory)))/security
DBUSDIR ?= $(SYSTEM_PREFIX)/share/dbus-1
PAMCONFIGDIR ?= $(SYSTEM_PREFIX)/share/pam-configs

# Recorded typing, which is not ours to ship. See docs/accuracy.md.
DATA = $(or $(KEYTEMPO_DATA),../shared/data)

PROGRAMS = $(BUILD)/keytempo $(BUILD)/keytempo-eval $(BUILD)/keytempod
GO_SOURCES := $(shell find audio cmd config daemon eval evdev model -type f ! -name '*_test.go' ! -path '*/testdata/*') go.mod go.sum
COMPLETIONS = $(addprefix $(BUILD)/completion.,bash zsh fish)
MANPAGE_SOURCES = $(wildcard packaging/manual/manpage/*.go)
MANUALS = $(BUILD)/keytempo.1 $(BUILD)/keytempo-eval.1 $(BUILD)/keytempo.toml.5

.PHONY: all install uninstall packages dist demo test test-vm test-vm-smoke test-vm-login test-vm-factors test-vm-impostors test-vm-sssd test-vm-selinux test-vm-sid test-authselect test-packages test-dist soak lint bench fit accuracy clean
.DELETE_ON_ERROR:

all: $(PROGRAMS) $(BUILD)/pam_keytempo.so $(COMPLETIONS) $(MANUALS)

# cgo, so that accounts are looked up through NSS. go build leaves an unchanged
# program's date alone.
$(PROGRAMS): $(BUILD)/%: $(GO_SOURCES)
	CGO_ENABLED=1 $(GO) build -trimpath $(if $(GO_LDFLAGS),-ldflags '$(GO_LDFLAGS)') -o $@ ./cmd/$*
	@touch $@

$(BUILD)/pam_keytempo.so: $(wildcard pam/*.c pam/*.h) pam/exports.map
	@mkdir -p $(BUILD)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(WARNINGS) -pthread -fPIC -shared -o $@ $(filter %.c,$^) \
		$(LDFLAGS) -Wl,-z,defs,--version-script=pam/exports.map -lpam -lsystemd -lcrypt

$(COMPLETIONS): $(BUILD)/completion.%: $(NATIVE)/keytempo
	$< completion $* >$@

$(BUILD)/manual: $(wildcard packaging/manual/*.go) $(MANPAGE_SOURCES)
	$(GO) build -trimpath -o $@ ./packaging/manual
	@touch $@

# The build tag adds a command that generates man pages with cobra/doc.
$(BUILD)/keytempo-manual: $(GO_SOURCES) $(MANPAGE_SOURCES)
	CGO_ENABLED=1 $(GO) build -trimpath -tags manual -o $@ ./cmd/keytempo
	@touch $@

$(BUILD)/keytempo.1: $(NATIVE)/keytempo-manual
	$< manual >$@

$(BUILD)/keytempo-eval.1: $(NATIVE)/keytempo-manual
	$< manual eval >$@

$(BUILD)/keytempo.toml.5: $(NATIVE)/manual packaging/manual/keytempo.toml.5.in packaging/keytempo.toml
	$^ >$@

# The settings go in as an example, so that an admin's own are never overwritten.
install: all
	install -Dm755 $(BUILD)/keytempo "$(DESTDIR)$(BINDIR)/keytempo"
	install -Dm755 $(BUILD)/keytempo-eval "$(DESTDIR)$(BINDIR)/keytempo-eval"
	install -Dm755 $(BUILD)/keytempod "$(DESTDIR)$(SBINDIR)/keytempod"
	install -Dm644 $(BUILD)/pam_keytempo.so "$(DESTDIR)$(PAMDIR)/pam_keytempo.so"
	sed 's|@SBINDIR@|$(SBINDIR)|; s|@DOCDIR@|$(DOCDIR)|' packaging/keytempod.service.in | \
		install -Dm644 /dev/stdin "$(DESTDIR)$(UNITDIR)/keytempod.service"
	install -Dm644 -t "$(DESTDIR)$(DBUSDIR)/system.d" packaging/org.keytempo.Daemon1.conf
	install -Dm644 -t "$(DESTDIR)$(DBUSDIR)/system-services" packaging/org.keytempo.Daemon1.service
	install -Dm644 packaging/pam-auth-update.profile "$(DESTDIR)$(PAMCONFIGDIR)/keytempo"
	install -Dm644 -t "$(DESTDIR)$(SELINUXDIR)" packaging/selinux/keytempo.cil
	sed 's|@SBINDIR@|$(SBINDIR)|; s|@SELINUXDIR@|$(SELINUXDIR)|' packaging/selinux/selinux-module.in | \
		install -Dm755 /dev/stdin "$(DESTDIR)$(LIBEXECDIR)/keytempo/selinux-module"
	install -Dm644 $(BUILD)/completion.bash "$(DESTDIR)$(BASHDIR)/keytempo"
	install -Dm644 $(BUILD)/completion.zsh "$(DESTDIR)$(ZSHDIR)/_keytempo"
	install -Dm644 $(BUILD)/completion.fish "$(DESTDIR)$(FISHDIR)/keytempo.fish"
	install -Dm644 -t "$(DESTDIR)$(MANDIR)/man1" $(BUILD)/keytempo.1 $(BUILD)/keytempo-eval.1
	install -Dm644 -t "$(DESTDIR)$(MANDIR)/man5" $(BUILD)/keytempo.toml.5
	install -Dm644 -t "$(DESTDIR)$(MANDIR)/man8" packaging/manual/keytempod.8 packaging/manual/pam_keytempo.8
	install -Dm644 -t "$(DESTDIR)$(DOCDIR)/examples" packaging/keytempo.toml
	install -Dm644 -t "$(DESTDIR)$(DOCDIR)" README.md LICENSE
	install -Dm644 -t "$(DESTDIR)$(DOCDIR)/docs" docs/*.md
	install -Dm644 -t "$(DESTDIR)$(DOCDIR)/docs/pictures" docs/pictures/*.png

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/keytempo" "$(DESTDIR)$(SBINDIR)/keytempod" "$(DESTDIR)$(PAMDIR)/pam_keytempo.so" \
		"$(DESTDIR)$(BINDIR)/keytempo-eval" "$(DESTDIR)$(MANDIR)/man1/keytempo-eval.1" \
		"$(DESTDIR)$(UNITDIR)/keytempod.service" "$(DESTDIR)$(PAMCONFIGDIR)/keytempo" \
		"$(DESTDIR)$(DBUSDIR)/system.d/org.keytempo.Daemon1.conf" \
		"$(DESTDIR)$(DBUSDIR)/system-services/org.keytempo.Daemon1.service" \
		"$(DESTDIR)$(BASHDIR)/keytempo" "$(DESTDIR)$(ZSHDIR)/_keytempo" "$(DESTDIR)$(FISHDIR)/keytempo.fish" \
		"$(DESTDIR)$(MANDIR)/man1/keytempo.1" "$(DESTDIR)$(MANDIR)/man5/keytempo.toml.5" \
		"$(DESTDIR)$(MANDIR)/man8/keytempod.8" "$(DESTDIR)$(MANDIR)/man8/pam_keytempo.8"
	rm -f "$(DESTDIR)$(SELINUXDIR)/keytempo.cil"
	rm -rf "$(DESTDIR)$(DOCDIR)" "$(DESTDIR)$(LIBEXECDIR)/keytempo"

packages:
	@.ci/install-packages build
	GO="$(GO)" BUILD="$(BUILD)" packaging/build-packages "$(DIST)"

dist:
	GO="$(GO)" packaging/build-tarball "$(DIST)"

demo:
	@.ci/install-packages demo
	@$(MAKE) --no-print-directory -s all
	@CGO_ENABLED=1 $(GO) build -o $(BUILD)/ ./test/pamclient ./test/demo
	@$(BUILD)/demo -build $(BUILD) $(if $(CORPUS),-corpus "$(CORPUS)")

# -count=1, because Go's cache does not see the programs that tests build and run.
# -parallel, because many tests in ./test wait for a timeout or for audio in real time.
test:
	@.ci/install-packages test
	CGO_ENABLED=1 $(GO) test -race -count=1 -parallel 4 ./...

# The guest's Debian release and system bus, and the tests to run on it.
VM_RELEASE ?= trixie
VM_BUS ?= dbus-broker
VM_RUN ?= ^Test(Logins|PackageLifeCycle|Sound)$$
VM_TEST_ARGUMENTS = -count=1 -timeout 1h -v ./test/vm -release '$(VM_RELEASE)' -bus '$(VM_BUS)' -files '$(abspath $(BUILD)/vm/files.tar)'

# What a guest finds in /opt: a source install, two revisions of the deb, and the test programs.
$(BUILD)/vm/files.tar: $(GO_SOURCES) Makefile $(shell find pam packaging test/harness test/pamclient test/typist test/vm/agent test/vm/guest test/waveform -type f)
	@.ci/install-packages build
	rm -rf $(@D)/opt
	$(MAKE) -s install DESTDIR=$(@D)/opt/root
	for revision in 1 2; do $(MAKE) -s packages DIST=$(@D)/opt/$$revision RELEASE=$$revision ARM64_CC= || exit; done
	rm $(@D)/opt/*/*.rpm
	CGO_ENABLED=0 $(GO) build -trimpath -o $(@D)/opt/ ./test/vm/agent
	CGO_ENABLED=1 $(GO) build -trimpath -o $(@D)/opt/ ./test/pamclient
	tar -cf $@.new --owner=0 --group=0 --mode=go=u,go-w -C $(@D)/opt .
	mv $@.new $@

test-vm: $(BUILD)/vm/files.tar
	@.ci/install-packages vm
	$(GO) test -tags vm $(VM_TEST_ARGUMENTS) -run '$(VM_RUN)' $(VM_FLAGS)

test-vm-smoke:
	$(MAKE) test-vm VM_RUN='^TestSmoke$$$$'

test-vm-factors:
	$(MAKE) test-vm VM_RUN='^TestSecondFactors$$$$'

test-vm-login:
	$(MAKE) test-vm VM_RUN='^TestLogins$$$$' VM_FLAGS=-short

test-vm-impostors:
	$(MAKE) test-vm VM_RUN='^TestImpostors$$$$'

test-vm-sssd:
	$(MAKE) test-vm VM_RUN='^TestDirectoryUsers$$$$'

test-vm-selinux:
	$(MAKE) test-vm VM_RUN='^TestSELinux$$$$'

test-vm-sid:
	$(MAKE) test-vm VM_RELEASE=sid VM_RUN='^TestLogins$$$$' VM_FLAGS='-short -escalation'

soak: $(BUILD)/vm/files.tar
	@.ci/install-packages test
	@.ci/install-packages vm
	CGO_ENABLED=1 $(GO) test -tags soak -count=1 -parallel 1 -timeout 1h -v -run 'Soak|Kills|Sanitizers' ./test
	$(GO) test -tags vm,soak $(VM_TEST_ARGUMENTS) -run Soak

AUTHSELECT_SUITES ?= trixie sid

# chroot and mmdebstrap need root.
test-authselect: $(BUILD)/keytempo
	@.ci/install-packages vm
	$(GO) test -tags authselect -count=1 -timeout 20m -v $(if $(filter 0,$(shell id -u)),,-exec sudo) ./test/authselect \
		-args -program "$(abspath $<)" -suites "$(AUTHSELECT_SUITES)"

test-packages:
	@.ci/install-packages packages
	.ci/check-packages

test-dist:
	@.ci/install-packages dist
	.ci/check-sources

lint:
	@.ci/install-packages test
	$(GO) vet -tags vm,soak,manual,authselect ./...
	$(GO) tool -modfile=.ci/tools/go.mod golangci-lint run

bench:
	@.ci/install-packages test
	$(GO) test -run '^$$' -bench . -p 1 ./model ./daemon/store
	$(GO) test -run '^$$' -bench . -benchtime 8s -timeout 30m ./test

CORPORA = $(addprefix $(DATA)/,cmu.jsonl greyc-login.jsonl greyc-own.jsonl keyrecs.jsonl)

fit:
	$(GO) run ./eval/fit -o model/weights.bin -held-out $(BUILD)/held-out -measure $(BUILD)/held-out \
		$(CORPORA) $(DATA)/nislab.jsonl,$(DATA)/nislab-one-hand.jsonl

accuracy: $(BUILD)/keytempo $(BUILD)/keytempo-eval
	$< eval --plots $(BUILD)/pictures --only detector,intruders $(CORPORA)
	$< eval --only sound $(DATA)/keystroke100.jsonl
	$< eval --plots $(BUILD)/pictures --only mibe $(DATA)/DSL-StrongPasswordData.csv $(DATA)/greyc-login.jsonl
	$< eval --plots $(BUILD)/pictures --only sp-som $(DATA)/keystroke100.jsonl $(DATA)/cmu.jsonl

clean:
	rm -rf $(BUILD) $(DIST)
