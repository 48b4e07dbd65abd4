# make dist runs this from the repository's root. It publishes nothing.
version: 2
project_name: flashgate
dist: .build/dist

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: [-s -w]

archives:
  - formats: [tar.gz]
    name_template: "flashgate_{{ .Version }}_{{ if eq .Os `darwin` }}macos{{ else }}{{ .Os }}{{ end }}_{{ .Arch }}"
    wrap_in_directory: true
    files: [README.md, CHANGELOG.md, docs, deploy/alerts.yml, deploy/dashboard.json, deploy/nginx.conf]

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: Flashgate
    section: web
    description: WebSocket gateway for flash sales, on Redis and Postgres
    # For HTTPS to providers, the JWKS server and the webhook receiver.
    recommends: [ca-certificates]
    scripts:
      postinstall: deploy/debian/postinst
      preremove: deploy/debian/prerm
    contents:
      - {src: deploy/debian/flashgate.service, dst: /usr/lib/systemd/system/flashgate.service, file_info: {mode: 0644}}
      - {src: deploy/debian/flashgate.env, dst: /etc/flashgate/flashgate.env, type: config|noreplace, file_info: {mode: 0600}}
      - {src: README.md, dst: /usr/share/doc/flashgate/}
      - {src: CHANGELOG.md, dst: /usr/share/doc/flashgate/}
      - {src: docs, dst: /usr/share/doc/flashgate/docs, type: tree}
      - {src: deploy/alerts.yml, dst: /usr/share/doc/flashgate/deploy/}
      - {src: deploy/dashboard.json, dst: /usr/share/doc/flashgate/deploy/}
      - {src: deploy/nginx.conf, dst: /usr/share/doc/flashgate/deploy/}

checksum:
  name_template: checksums.txt
