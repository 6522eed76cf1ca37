# Molly's rules for shell scripts, Dockerfiles and GitHub Actions. Each has a flaw and a safe twin in testdata.
#
# The kinds of unit, each on one line:
#   command      a simple command, without sudo and the like. A variable that holds outside text is spelt $1
#   pipe         two or more commands joined by |
#   variable     NAME=value
#   instruction  one of a Dockerfile
#   user         the last USER of a Dockerfile's last stage
#   setting      "key: value" in a workflow
#   expression   what is in a ${{ }} in a step's run or script
- id: download-to-shell
  message: A download runs without being verified
  fix: Save it to a file, check that with sha256sum -c against a pinned digest, and then run it.
  matches:
    - in: pipe
      text: '^(curl|wget)\s.*\|\s((ba|z|da|k|a)?sh|python3?|perl|ruby|node|php)(\s-[\sa-bd-fh-lo-z-].*|\s-)?$'
    - in: command
      text: '^((ba|z|da)?sh|source|\.|eval)\s(-\w+\s)*"?(\$\(|<\(|`)\s?(curl|wget)\s'
- id: unverified-tls
  message: Certificates or signatures are not verified
  fix: Leave the check on, and name your own CA or key if need be.
  matches:
    - in: command
      text: '^curl\s(.*\s)?(-[fsSLOvIi\#]*k[a-zA-Z]*|--insecure)(\s|$)|^wget\s.*--no-check-certificate'
      except: '//(localhost|127\.0\.0\.1)\b'
    - in: command
      text: >-
        ^git\s.*(?i:http\.sslVerify)[\s=]"?false|^(npm|yarn)\s.*strict-ssl[\s=]false
        |^apt(-get)?\s.*--allow-unauthenticated
    - in: variable instruction setting
      text: '^(ENV\s(.*\s)?)?(NODE_TLS_REJECT_UNAUTHORIZED[=:\s]+.?0|GIT_SSL_NO_VERIFY[=:\s]+.?(1|true))'
- id: input-to-shell
  message: An argument or other outside text is run as code
  fix: Call the command directly and quote the value, or pass it to sh -c as a parameter after the script.
  matches:
    - in: command
      text: '^eval\s[^(`'']*\$\{?([1-9]|QUERY_STRING)'
      except: '^eval\sset\s--'
    - in: command
      text: '^(ba|z|da)?sh\s-\w*c\s"[^"]*\$\{?([1-9]|QUERY_STRING)'
      except: '\\\$'
- id: input-to-sql
  message: An argument or other outside text becomes part of the SQL text
  fix: Pass it as a variable of the client, as in psql -v name="$1" with :'name'.
  matches:
    - in: command
      text: '^(psql|mysql|sqlite3)\s.*"(?i:select|insert|update|delete)\s[^"]*''%?\$\{?1'
- id: world-writable
  message: Every user may change these files
  fix: Give them to the user who needs them with chown, and use 755 or less.
  matches:
    - in: command
      text: '^chmod\s(-\w+\s)*(0?777|0?666|(a|o|ugo)\+r?wx?)\s'
      except: '(?i)/(tmp|\.?cache)/?"?$'
      unless: '\bruns-on:' # a runner has one user, and ends with the job
- id: secret-in-image
  message: The image keeps this secret for all who can pull it
  fix: Use RUN --mount=type=secret, or pass the value when the container starts.
  matches:
    - in: instruction
      text: '^(ENV|ARG)\s(.*\s)?\w*(PASSWORD|PASSWD|SECRET|SECRET_KEY|TOKEN|API_KEY|ACCESS_KEY)[=\s]"?[^\s$"''/]{6,}'
      except: '(?i)dummy|placeholder|change.?me|example|build|\s\w+(PASSWORD|SECRET|TOKEN|KEY)\s\w+='
    - {in: instruction, text: '^(COPY|ADD)\s(.*[\s/])?id_(rsa|dsa|ecdsa|ed25519)\s'}
- id: unverified-add
  message: The image takes a download over plain HTTP, without a digest
  fix: Use https, and ADD --checksum=sha256:DIGEST.
  matches:
    - {in: instruction, text: '^ADD\s(.*\s)?http://', except: '--checksum'}
- id: root-user
  advice: true
  message: The container runs as root
  fix: End the last stage with USER and an account without privileges.
  matches:
    - {in: user, text: '^(root|0)(:|\s|$)'}
- id: expression-to-code
  message: Text that a stranger writes is pasted into this step's code
  fix: Pass it in env, and use the variable in quotes, as in "$TITLE".
  matches:
    - in: expression
      text: >-
        github\.head_ref|github\.event\.[\w.*\[\]]*\.(title|body|message|page_name|head_branch|display_title|head\.ref|
        head\.label|(author|committer)\.(name|email))\b
      except: '^!?(contains|startsWith|endsWith)\([^()]*\)$|^[\w.]+\s*[!=]=\s*[^&|]*$|event\.(release|inputs)\.'
- id: untrusted-checkout
  message: A stranger's code is checked out in a workflow that has secrets and can write
  fix: Use the pull_request event for jobs that run a pull request's code.
  matches:
    - in: setting
      text: '^ref:.*(pull_request\.head\.(sha|ref)|github\.head_ref|refs/pull/)'
      file: '(?s)\bpull_request_target\b.*\brun:'
      unless: 'head\.repo\.full_name\s*==|\benvironment:'
- id: all-secrets
  message: Every secret is pasted into this step
  fix: Pass only the secrets that the step needs, in env.
  matches:
    - {in: expression, text: '(?i)toJSON\(secrets\)'}
