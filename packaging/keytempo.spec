Name:           keytempo
Version:        0.1.1
Release:        1%{?dist}
Summary:        PAM module that checks a password's typing rhythm
# keytempo is MIT. The rest is for the Go modules in third-party-licences.
License:        MIT AND BSD-2-Clause AND BSD-3-Clause AND Apache-2.0 AND CC-BY-4.0 AND OFL-1.1 AND FTL
# From "make dist".
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  golang >= 1.26
BuildRequires:  libxcrypt-devel
BuildRequires:  make
BuildRequires:  pam-devel
BuildRequires:  systemd-devel
BuildRequires:  systemd-rpm-macros
Requires:       dbus
Requires:       pam%{?_isa}
Requires:       systemd
# For the order of installation. A system without SELinux needs neither.
OrderWithRequires(post): policycoreutils selinux-policy-base

%global settings WARNINGS='-Wall -Wextra' PREFIX=%{_prefix} SBINDIR=%{_sbindir} LIBEXECDIR=%{_libexecdir} DOCDIR=%{_docdir}/%{name} PAMDIR=%{_libdir}/security UNITDIR=%{_unitdir}
%global offline GOFLAGS='-mod=vendor -buildmode=pie -buildvcs=false' GOPROXY=off GOTOOLCHAIN=local

%description
keytempo makes a stolen password insufficient at the machine's keyboard. It
learns each account's rhythm from ordinary logins, and refuses other rhythms
once an admin turns enforcement on for that account.

Installing changes no login; "keytempo setup" turns it on.

%prep
%autosetup

%build
%set_build_flags
export %{offline} CGO_CFLAGS="$CFLAGS" CGO_LDFLAGS="$LDFLAGS"
# Go's own linker would ignore LDFLAGS.
%make_build %{settings} GO_LDFLAGS='-linkmode=external -compressdwarf=false'
packaging/list-licences >third-party-licences

%install
%make_install %{settings}
install -Dpm644 -t %{buildroot}%{_sysconfdir}/security packaging/keytempo.toml
install -pm644 -t %{buildroot}%{_docdir}/%{name} CHANGELOG.md
rm -r %{buildroot}%{_datadir}/pam-configs %{buildroot}%{_docdir}/%{name}/LICENSE

%check
# The other tests need a bus, a sound server or recorded typing.
%{offline} go test ./config ./daemon/policy ./packaging/manual

%post
# Before the daemon restarts, so that it enters its SELinux domain.
%{_libexecdir}/keytempo/selinux-module load || :
%systemd_post keytempod.service

%preun
# The line goes before the daemon does, or enforced accounts would be refused.
if [ "$1" = 0 ]; then
    keytempo setup --undo --yes || :
fi
%systemd_preun keytempod.service
if [ "$1" = 0 ]; then
    %{_libexecdir}/keytempo/selinux-module unload || :
fi

%postun
%systemd_postun_with_restart keytempod.service

%files
%license LICENSE third-party-licences
%doc %{_docdir}/%{name}
%config(noreplace) %{_sysconfdir}/security/keytempo.toml
%{_bindir}/keytempo
%{_bindir}/keytempo-eval
%{_sbindir}/keytempod
%{_libdir}/security/pam_keytempo.so
%{_libexecdir}/keytempo
%{_datadir}/selinux/packages/keytempo.cil
%{_unitdir}/keytempod.service
%{_datadir}/dbus-1/system.d/org.keytempo.Daemon1.conf
%{_datadir}/dbus-1/system-services/org.keytempo.Daemon1.service
%{_datadir}/bash-completion/completions/keytempo
%{_datadir}/fish/vendor_completions.d/keytempo.fish
%{_datadir}/zsh/site-functions/_keytempo
%{_mandir}/man1/keytempo.1*
%{_mandir}/man1/keytempo-eval.1*
%{_mandir}/man5/keytempo.toml.5*
%{_mandir}/man8/keytempod.8*
%{_mandir}/man8/pam_keytempo.8*

%changelog
* Wed Jan 06 2027 The keytempo developers <keytempo@example.org> - 0.1.1-1
- A flood of bus calls no longer locks enforced accounts out.
- Safer setup, quicker logins, and limits on the size of input.

* Tue Jan 05 2027 The keytempo developers <keytempo@example.org> - 0.1.0-1
- First release.
