"""Memory as memsync serves it to agents: layers, contexts and saved pages."""
