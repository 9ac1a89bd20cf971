worker: exec illocute worker
