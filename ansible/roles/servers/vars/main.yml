---
servers_gramine_keyring: /etc/apt/keyrings/gramine-keyring.gpg
