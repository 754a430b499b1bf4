"""What each microcode release cost a host."""
