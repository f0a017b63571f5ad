package platform

// A team that works on a bucket: by hand in a devbox, and with a job.
projects: research: {
	clusters: dev: {}

	config: {
		owners: ["team-research"]
		volumes: samples: {size: "1Ti", s3: {bucket: "example-samples", credentials: "role"}}
		role: statements: [{
			Effect: "Allow"
			Action: ["s3:ListBucket", "s3:GetObject", "s3:PutObject", "s3:AbortMultipartUpload"]
			Resource: ["arn:aws:s3:::example-samples", "arn:aws:s3:::example-samples/*"]
		}]
	}

	components: [_]: config: {role: true, volumes: samples: {path: "/samples", shared: true}}
	components: devbox: config: {
		image: "registry.example.com/devbox:1.0.0"
		keys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEXAMPLE"]
	}
	components: job: {
		frozen: true
		config: steps: {
			[Name=_]: {image: "registry.example.com/model:0.9.0", command: ["model", Name]}
			prepare: {}
			train: {after: ["prepare"], size: "large"}
			evaluate: after: ["train"]
		}
	}
}
