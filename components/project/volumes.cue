package project

import (
	"list"
	"strconv"
	"strings"

	"example.com/platform/components/shared"
)

// The size of all volumes in Gi, which the quota must admit.
_volumeStorage: list.Sum([for volume in config.volumes {
	strconv.Atoi(strings.TrimRight(volume.size, "GTi")) * [if strings.HasSuffix(volume.size, "Ti") {1024}, 1][0]
}])

for key, volume in config.volumes {
	let isStatic = len(_drivers[key]) > 0
	let modes = [[if isStatic || volume.shared {"ReadWriteMany"}, "ReadWriteOnce"][0]]

	// A namespace's name has no dot, so no two projects arrive at one name.
	let id = "\(instance.namespace).\(key)"

	resources: PersistentVolumeClaim: (key): {
		apiVersion: "v1"
		spec: {
			accessModes: modes
			resources: requests: storage: volume.size
			if volume.storageClass != _|_ {storageClassName: volume.storageClass}
			if isStatic {storageClassName: "", volumeName: id}
		}
	}

	if isStatic {
		resources: PersistentVolume: (id): {
			apiVersion: "v1"
			spec: {
				accessModes: modes
				capacity: storage: volume.size
				persistentVolumeReclaimPolicy: "Retain"
				// No other project's claim can take it.
				claimRef: {namespace: instance.namespace, name: key}

				if volume.smb != _|_ {
					csi: {
						driver:       "smb.csi.k8s.io"
						volumeHandle: id
						volumeAttributes: source: volume.smb.source
						nodeStageSecretRef: {namespace: instance.namespace, name: volume.smb.secret}
					}
					// Without nosharesock, projects on one node would share a connection.
					mountOptions: list.Concat([["dir_mode=0770", "file_mode=0660", "noserverino", "nosharesock"], volume.mountOptions])
				}
				if volume.s3 != _|_ {
					csi: {
						driver:       "s3.csi.aws.com"
						volumeHandle: id
						volumeAttributes: bucketName: volume.s3.bucket
						if volume.s3.credentials == "role" {volumeAttributes: authenticationSource: "pod"}
					}
					mountOptions: [
						"uid=\(shared.#User)", "gid=\(shared.#User)", "allow-other",
						if volume.s3.region != _|_ {"region \(volume.s3.region)"},
						if volume.s3.prefix != _|_ {"prefix \(volume.s3.prefix)"},
						if volume.s3.overwrite for option in ["allow-delete", "allow-overwrite"] {option},
						for option in volume.mountOptions {option},
					]
				}
				if volume.fsx != _|_ {
					csi: {
						driver:       "fsx.csi.aws.com"
						volumeHandle: volume.fsx.id
						volumeAttributes: {dnsname: volume.fsx.dnsName, mountname: volume.fsx.mountName}
					}
					mountOptions: list.Concat([["flock"], volume.mountOptions])
				}
			}
		}
	}
}
