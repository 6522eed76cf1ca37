# goreleaser release --clean builds into dist/ and publishes nothing. See docs/install.md.
version: 2
project_name: wintermute

before:
  hooks: [deploy/package/completions.sh]

builds:
  - &binary
    id: wintermute
    binary: wintermute
    main: ./cmd/wintermute
    env: [CGO_ENABLED=0]
    goos: [linux]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -X wintermute/internal/version.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *binary
    id: wintermute-pipeline
    binary: wintermute-pipeline
    main: ./cmd/wintermute-pipeline
  - <<: *binary
    id: wintermute-updater
    binary: wintermute-updater
    main: ./cmd/wintermute-updater

archives:
  - wrap_in_directory: true
    files:
      - LICENSE
      - README*
      - docs/*
      - completions/*
      - deploy/install.sh
      - deploy/systemd/*
      - deploy/apparmor/*

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The Wintermute authors
    license: MIT
    section: utils
    description: |-
      personal AI agent that treats its own model as compromised
      It comes with a gated development pipeline and a deploy service.
    dependencies: [ca-certificates]
    recommends: [bubblewrap, git]
    suggests: [poppler-utils]
    mtime: "{{ .CommitDate }}"
    scripts:
      postinstall: deploy/package/postinst
      preremove: deploy/package/prerm
    contents:
      - {src: deploy/systemd/*.service, dst: /lib/systemd/system/}
      - {src: deploy/systemd/sysusers.conf, dst: /usr/lib/sysusers.d/wintermute.conf}
      # Not in /etc/apparmor.d: it is needed only on some systems, and older parsers reject it.
      - {src: deploy/apparmor/wintermute-bwrap, dst: /usr/share/wintermute/apparmor/wintermute-bwrap}
      - {src: completions/bash/*, dst: /usr/share/bash-completion/completions/}
      - {src: completions/zsh/*, dst: /usr/share/zsh/vendor-completions/}
      - {src: completions/fish/*, dst: /usr/share/fish/vendor_completions.d/}
      - {src: docs/*.md, dst: /usr/share/doc/wintermute/}
      - {src: LICENSE, dst: /usr/share/doc/wintermute/copyright}

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  disable: true
