web: exec illocute serve --port "${PORT:-8080}"
worker: exec illocute worker
learner: exec illocute learn-topics
