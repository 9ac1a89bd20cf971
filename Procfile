worker: exec illocute worker
learner: exec illocute learn-topics
