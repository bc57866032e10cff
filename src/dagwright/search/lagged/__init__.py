"""The stages of PCMCI and PCMCI+."""
