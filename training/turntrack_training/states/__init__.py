"""The HSM and HSSM of He et al. (2016)."""
