Name: keytempo: check the rhythm in which a password is typed
Default: no
Priority: 258
Auth-Type: Primary
Auth:
	[ignore=ignore module_unknown=ignore perm_denied=ok default=die]	pam_keytempo.so
Password-Type: Additional
Password:
	optional	pam_keytempo.so
