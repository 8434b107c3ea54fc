"""The BorutaShap package's interface, on outshine's rounds."""
