# build-packages fills in the variables, and runs nfpm in a folder that holds
# the installed tree as root/.
name: ${NAME}
arch: ${ARCH}
version: ${VERSION}
version_schema: none
release: ${RELEASE}
section: admin
priority: optional
maintainer: ${MAINTAINER}
license: MIT AND BSD-2-Clause AND BSD-3-Clause AND Apache-2.0 AND CC-BY-4.0 AND OFL-1.1 AND FTL
description: ${DESCRIPTION}

deb:
  compression: gzip
rpm:
  compression: gzip
  group: System Environment/Base
  buildhost: localhost
  signature:
    key_file: ${RPM_KEY}

overrides:
  deb:
    depends:
      - default-dbus-system-bus | dbus-system-bus
      - init-system-helpers (>= 1.52)
      - libc6 (>= ${GLIBC})
      - libcrypt1 (>= 1:4.1.0)
      - libpam-runtime
      - libpam-systemd
      - libpam0g (>= ${LIBPAM})
      - libsystemd0 (>= ${LIBSYSTEMD})
    scripts: {postinstall: postinst, preremove: prerm, postremove: postrm}
  rpm:
    depends:
      - /bin/sh
      - dbus
      - libc.so.6(GLIBC_${GLIBC})(64bit)
      - libcrypt.so.1()(64bit)
      - libpam.so.0(LIBPAM_${LIBPAM})(64bit)
      - libsystemd.so.0(LIBSYSTEMD_${LIBSYSTEMD})(64bit)
      - pam
      - systemd
    scripts: {postinstall: rpm-post, preremove: rpm-preun, postremove: rpm-postun}

# Last, since build-packages appends to it.
contents:
  - src: root/usr
    dst: /usr
    type: tree
    # Folders that other packages own.
    disown_subtree: [/usr/lib64/security, /usr/share/dbus-1, /usr/share/dbus-1/*, /usr/share/selinux, /usr/share/selinux/packages]
  - src: keytempo.toml
    dst: /etc/security/keytempo.toml
    type: config|noreplace
    file_info: {mode: 0644}
