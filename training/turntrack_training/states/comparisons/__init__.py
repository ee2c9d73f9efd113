"""What He et al. (2016) compare the HSSM with. Nothing here is served."""
