"""Run the stages through Apache Beam: public transforms, the build's graph, and its runners."""
